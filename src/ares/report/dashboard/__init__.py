"""One self-contained HTML file. Python gathers the data; the scripts beside it draw the page."""
