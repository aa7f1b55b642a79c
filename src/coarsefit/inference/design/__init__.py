"""What a study will be able to say, before it is made."""
