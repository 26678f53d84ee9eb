# What the sites `domain` and `pages` store for each page.
pages:
  page:
    fields:
      url: {builtin: url}
      status: {builtin: status}
      depth: {builtin: depth}
      path_depth: {builtin: path_depth}
      title: {builtin: title}
      description: {builtin: description}
      keywords: {builtin: keywords}
      language: {builtin: language}
      published: {builtin: published}
      last_modified: {builtin: last_modified}
      fetched_at: {builtin: fetched_at}
      server: {builtin: server}
      cms: {builtin: cms}
      mobile: {builtin: mobile}
      links: {builtin: links}
      text: {builtin: text}
