"""Every table and figure of Vi-ADiM."""

from figure4_confusion import figure4
from figure5_gradcam import figure5
from figure6_shap import figure6
from paper import PAPER
from table2_augmentation import table2
from table3_first_stage import table3
from table4_second_stage import table4
from table5_classes import table5
from table6_holdout import table6
from table7_rivals import table7

from keras_ad.cli.experiments import main

if __name__ == "__main__":
    main(PAPER, table2, table3, table4, table5, table6, table7, figure4, figure5, figure6)
