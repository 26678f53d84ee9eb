# The practice shop. `scrapy demo --serve` serves it, and `scrapy demo` crawls it with this file.
start:
  - http://127.0.0.1:8765/
  - {url: "http://127.0.0.1:8765/api/stores", page: store}
locale: en-US
http: {delay: 0}                            # it is on your own machine; leave this out for real sites
pages:
  list:
    rows: li.product                        # each match is one item
    key: [sku]
    fields:
      sku: {css: li.product, attr: data-sku}
      name: a.name
      price: {css: .price, type: price}
    detail: {css: a.name, page: product}    # the row's fields travel on to its own page
    next: a.next
  product:
    fields:
      stock: {css: .stock, regex: '\d+', type: int, default: 0}
      added: {css: .added, type: date}
      tags: {css: .tag, many: true}
  store:                                    # a JSON API is read in the same way
    rows: {jmes: stores}
    key: [id]
    fields:
      id: {jmes: id}
      city: {jmes: address.city}
      opens: {jmes: hours.opens}
      delivers: {jmes: delivers}
    next: {jmes: next}
