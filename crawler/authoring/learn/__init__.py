"""`sitewright learn`: drafts a site file."""
