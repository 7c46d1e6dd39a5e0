"""What a network starts from. Random weights never stand in for pretrained ones unasked."""

from keras_ad.errors import InputError
from keras_ad.pretrained import weights_file
from keras_ad.settings.study import Settings


def require_weights(settings: Settings) -> None:
    """Fetch them now, so that the workers find them and their absence costs no training."""
    if settings.weights:
        try:
            weights_file(settings.weights)
        except InputError as error:
            how = "Use --set network.weights=FOLDER; or =random, to start from none."
            raise InputError(*error.problems, advice=f"{error.advice}\n{how}".strip()) from error
