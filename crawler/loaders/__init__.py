"""(page type, page) -> PageResult, by ItemLoaders. No I/O."""
