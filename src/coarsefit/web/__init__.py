"""The local web app: the workshop and the analysis page. The server keeps no state."""
