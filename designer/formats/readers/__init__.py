"""One reader for each foreign format. Each gives a description and guesses nothing."""
