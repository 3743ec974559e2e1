"""The names of the files that every site has. They are kept apart from the renderers, which a run imports later."""

INDEX, LLMS, PERSONAL = "index.html", "llms.txt", "personal.html"
TABLES, SEARCH, GRAPH = "site/tables.js", "site/search.js", "site/graph.js"
ASSETS = ("style.css", "app.js", "site/dagre.js", "site/minisearch.js", "site/porter2.js", "site/icon.svg")
SITE_FILES = (INDEX, LLMS, PERSONAL, TABLES, SEARCH, GRAPH, *ASSETS)
