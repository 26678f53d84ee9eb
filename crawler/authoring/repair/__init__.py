"""`scrapy repair`: the learner, with stored items as its examples."""
