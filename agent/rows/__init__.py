"""How a ModelTool reads a model: matching names, following fields, filtering."""
