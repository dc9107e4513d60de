"""The site: a book to read, and the course running in a browser. See docs/contributor/site.md."""

from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parent
