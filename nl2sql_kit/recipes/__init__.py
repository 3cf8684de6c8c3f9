"""The configs that ship with the package."""

from importlib.resources import files

from nl2sql_kit.errors import UserError, closest_match

RECIPES = ("sample", "fast", "best", "general", "adapt", "sqlova", "sqlova-small", "headers", "sqlova-tuned", "study")


def recipe_text(name: str) -> str:
    if name not in RECIPES:
        raise UserError(f'there is no recipe "{name}".{closest_match(name, RECIPES)}\n  Recipes: {", ".join(RECIPES)}')
    return files(__package__).joinpath(f"{name}.json").read_text(encoding="utf-8")
