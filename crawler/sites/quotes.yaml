# The practice site of Scrapy's tutorial:  scrapy crawl quotes
start: https://quotes.toscrape.com/
pages:
  quote:
    rows: .quote
    fields:
      text: {css: .text, required: true}
      author: .author
      tags: {css: a.tag, many: true}
    key: [text, author]
    follow: {css: .author + a, page: author}
    next: li.next a
  author:
    fields:
      name: {css: .author-title, required: true}
      born: {css: .author-born-date, type: date}
      birthplace: {css: .author-born-location, process: [{sub: ['^in ', '']}]}
      biography: .author-description
