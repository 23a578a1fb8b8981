"""Getting a reviewed change into the user's checkout, and out again."""
