"""Generated records, and a tour of the product on them."""
