"""`sitewright try`: shows what a site file makes of one page."""
