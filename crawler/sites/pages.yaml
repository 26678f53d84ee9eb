# Just the pages in a list:  scrapy crawl pages -a start.file=urls.csv
extends: _page_facts
