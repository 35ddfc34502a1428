"""The command line, the HTTP API, the web page, and the jobs behind them."""
