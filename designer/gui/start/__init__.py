"""The start page, with its gallery of templates."""
