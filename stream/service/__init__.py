"""`facestream serve`: the web page and the HTTP API, beside the cameras."""
