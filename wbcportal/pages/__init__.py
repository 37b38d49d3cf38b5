"""The pages. Views only parse, call an action and render."""
