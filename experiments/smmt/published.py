"""The figures of SMMT's tables, for showing beside ours."""

from keras_ad.studies.design import published_table

TABLE_2 = published_table(
    "subjects | age range | F / M",
    """
    CN, ADNI1 | 1,634 | 62.7 to 92.8 | 806 / 828
    CN, ADNI2 | 395   | 76.6 to 95.3 | 165 / 230
    AD, ADNI1 | 858   | 55.7 to 93.0 | 394 / 464
    AD, ADNI2 | 104   | 55.9 to 88.5 | 45 / 59
    """,
)
TABLE_3 = published_table(
    "SMMT | 3MT | ADDFformer | FusionNet | VGG16",
    """
    100% | 97.05 | 90.28 | 88.20 | 94.28 | 80.24
    80%  | 94.20 | 87.12 | 83.82 | 86.37 | 77.27
    60%  | 91.28 | 86.25 | 77.58 | 79.25 | 70.57
    40%  | 86.52 | 82.17 | 74.20 | 76.83 | 70.55
    20%  | 84.96 | 78.92 | 71.92 | 75.15 | 68.53
    """,
)
FIGURE_4 = published_table(
    "precision | recall | F1",
    """
    CN | 0.98 | 0.98 | 0.98
    AD | 0.95 | 0.95 | 0.95
    """,
)
TABLE_4 = published_table(
    "sensitivity | specificity | AUC",
    """
    SMMT       | 96.31 | 97.58 | 0.986
    3MT        | 93.64 | 93.81 | 0.965
    ADDFformer | 91.87 | 91.53 | 0.948
    FusionNet  | 91.01 | 93.24 | 0.956
    VGG16      | 78.45 | 80.22 | 0.852
    """,
)
TABLE_5 = published_table(
    "3MT | SMMT | reduction (%)",
    """
    CPU   | 0.108489 kWh | 0.071179 kWh | 34.4
    GPU   | 0.283977 kWh | 0.159642 kWh | 43.8
    RAM   | 0.051035 kWh | 0.033485 kWh | 34.4
    Total | 0.443501 kWh | 0.264306 kWh | 40.4
    CO2   | 0.2226 kg    | 0.1327 kg    | 40.3
    """,
)
TABLE_6 = published_table(
    "3MT | without sparse | without masking | SMMT",
    """
    100% | 90.28 / 133 | 91.35 / 147 | 95.42 / 108 | 97.05 / 112
    80%  | 87.12 / 106 | 89.14 / 140 | 93.18 / 91  | 94.20 / 107
    60%  | 86.25 / 79  | 88.37 / 96  | 91.62 / 68  | 91.28 / 87
    40%  | 82.17 / 59  | 85.03 / 78  | 84.43 / 56  | 86.52 / 70
    20%  | 78.92 / 41  | 84.85 / 51  | 80.85 / 37  | 84.96 / 45
    """,
)
WITH_CDR = {"With CDR (leaks)": {"accuracy": TABLE_3["100%"]["SMMT"]}}
