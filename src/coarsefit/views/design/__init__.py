"""The answer to a design question: in sentences, in a table and in charts."""
