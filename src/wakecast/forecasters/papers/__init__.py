"""The five published models, a file each, and the models that their papers compare them with."""
