"""The numbers and the feedback behind the workshop. The page only draws them."""
