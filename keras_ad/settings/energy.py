"""How a run's energy is accounted for."""

from pydantic import NonNegativeFloat

from keras_ad.settings.base import Section


class Energy(Section):
    track: bool = True
    carbon_intensity: NonNegativeFloat = 0.502
    """kg of CO2 for each kWh. The default is the SMMT paper's, for Taiwan's grid."""
