"""``python -m terradiff``, which is also how ``accelerate launch -m`` starts training."""

from terradiff.cli.app import main

main()
