# Every page of a site:  scrapy crawl domain -a start=https://example.com/docs/
extends: _page_facts
scope: {within: auto}
pages:
  page:
    follow: all
