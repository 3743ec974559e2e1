"""`llms.txt` and the Markdown version of each page, for language models and people alike."""
