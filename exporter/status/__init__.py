"""The status document, and its forms for a terminal."""
