"""The figures of the multi-ROI paper's tables, for showing beside ours."""

from keras_ad.studies.design import published_table

TABLE_1 = published_table(
    "people | F / M | age",
    """
    ADNI, CN  | 70  | 31 / 39   | 77.91 ± 6.05
    ADNI, AD  | 70  | 33 / 37   | 78.70 ± 6.35
    AIBL, CN  | 70  | 36 / 34   | 73.71 ± 6.15
    AIBL, AD  | 70  | 33 / 37   | 75.10 ± 7.83
    OASIS, CN | 70  | 39 / 31   | 69.44 ± 9.33
    OASIS, AD | 70  | 33 / 37   | 75.67 ± 9.55
    All, CN   | 210 | 106 / 104 | 73.69 ± 8.08
    All, AD   | 210 | 107 / 103 | 76.49 ± 8.13
    """,
)
TABLE_2 = published_table(
    "selected",
    """
    training.optimizer     | adamw
    training.learning_rate | 0.0001
    training.weight_decay  | 0.001
    training.batch_size    | 6
    training.epochs        | 100
    network.dropout        | 0.2
    network.depth          | 4
    network.width          | 128
    """,
)
TABLE_3 = published_table(
    "left | right",
    """
    Entorhinal  | 96.67 ± 0.00 | 93.89 ± 2.08
    Fornix      | 94.44 ± 0.79 | 96.67 ± 1.36
    Frontal     | 96.67 ± 0.00 | 93.33 ± 0.00
    Hippocampus | 94.44 ± 1.57 | 93.89 ± 2.83
    Parietal    | 92.78 ± 0.78 | 94.44 ± 3.42
    Temporal    | 94.44 ± 0.79 | 96.67 ± 0.00
    """,
)
TABLE_4 = published_table(
    "accuracy | AUC",
    """
    Full         | 97.62 ± 1.21 | 0.9940 ± 0.0059
    MRI only     | 63.33 ± 4.08 | 0.6540 ± 0.0559
    Tabular only | 93.09 ± 0.58 | 0.9871 ± 0.0089
    Whole brain  | 95.95 ± 1.22 | 0.9897 ± 0.0109
    """,
)
TABLE_5 = published_table(
    "d | p",
    """
    Full minus MRI only, AUC          | > 6.0     | < 0.001
    Full minus MRI only, Accuracy     | > 8.0     | < 0.001
    Full minus Tabular only, AUC      | about 0.8 | < 0.05
    Full minus Tabular only, Accuracy | about 3.5 | < 0.01
    Full minus Whole brain, AUC       | about 0.4 | > 0.05
    Full minus Whole brain, Accuracy  | about 1.4 | < 0.05
    """,
)
TABLE_6 = published_table(
    "rank | weight",
    """
    Gray matter       | 1  | 0.000111 ± 0.000151
    Ventricle left    | 2  | 0.000101 ± 0.000138
    Entorhinal right  | 3  | 0.000101 ± 0.000143
    Entorhinal left   | 4  | 0.000101 ± 0.000141
    MMSE              | 5  | 0.000101 ± 0.000142
    CSF               | 6  | 0.000100 ± 0.000142
    Ventricle right   | 7  | 0.000100 ± 0.000141
    Hippocampus left  | 8  | 0.000100 ± 0.000140
    Age               | 9  | 0.000100 ± 0.000141
    Amygdala left     | 10 | 0.000100 ± 0.000142
    Sex               | 11 | 0.000099 ± 0.000141
    Amygdala right    | 12 | 0.000099 ± 0.000140
    Hippocampus right | 13 | 0.000099 ± 0.000142
    White matter      | 14 | 0.000099 ± 0.000135
    Whole brain       | 15 | 0.000098 ± 0.000140
    """,
)
TABLE_7 = published_table(
    "attention | CV | stability",
    """
    Frontal     | 0.0032 ± 0.0002 | 0.0640 | 0.9399
    Entorhinal  | 0.0033 ± 0.0002 | 0.0710 | 0.9337
    Hippocampus | 0.0031 ± 0.0002 | 0.0729 | 0.9321
    Parietal    | 0.0033 ± 0.0003 | 0.0762 | 0.9292
    Fornix      | 0.0032 ± 0.0003 | 0.0823 | 0.9240
    Temporal    | 0.0032 ± 0.0004 | 0.1175 | 0.8949
    """,
)
TABLE_8_OWN = {
    "Full": "97.62",
    "Entorhinal left": "96.67",
    "Fornix right": "96.67",
    "Frontal left": "96.67",
    "Hippocampus left": "94.44",
    "Parietal right": "94.44",
    "Temporal right": "96.67",
}
# The paper's number for the reference, the model, its data and its accuracy.
TABLE_8_OTHERS = [
    (34, "Trans-ResNet", "ADNI", "93.85"),
    (34, "Trans-ResNet", "AIBL", "93.17"),
    (38, "Vision transformer", "ADNI", "96.80"),
    (22, "2D CNN + transformer", "ADNI, OASIS", "93.56"),
    (41, "Vision transformer", "OASIS", "91.18"),
    (20, "CNN + Swin transformer", "ADNI, AIBL", "93.90"),
    (5, "Swin transformer", "ADNI, AIBL", "94.05"),
    (40, "Vision transformer", "ADNI, OASIS", "89.02"),
    (65, "TabTransformer (ETT-SSL)", "Kaggle", "95.80"),
    (66, "Spatiotemporal graph transformer", "ADNI", "92.58"),
    (67, "AD-Transformer", "ADNI", "95.90"),
    (59, "Contextual hierarchical attention", "ADNI", "93.15"),
    (68, "Multi-scale self-attention network", "ADNI", "93.00"),
]
