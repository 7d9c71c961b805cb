"""The cases on which the AI and the readers disagree."""
