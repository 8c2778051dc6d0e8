"""Templates and generators: parameters in, an ordinary editable Design out."""
