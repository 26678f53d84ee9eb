"""`test`: site files against pages that are saved beside them."""
