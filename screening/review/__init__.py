"""The page on which readers check, correct and sign studies. See docs/review.md."""

from importlib.util import find_spec

from screening.errors import UsageError

if not all(map(find_spec, ("argon2", "flask", "flask_login", "flask_wtf", "waitress"))):
    raise UsageError('The review page needs the `review` extra. In the checkout, run: pip install ".[review]"')
