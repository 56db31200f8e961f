"""Features from the rows that references lead to, and the search for them."""
