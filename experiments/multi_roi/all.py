"""Every table and figure of the multi-ROI paper, and what it leaves open."""

from figure4_roc import figure4
from open_questions import attention_and_mmse, by_cohort, cost, three_classes
from paper import PAPER
from table1_demographics import table1
from table2_hyperband import table2
from table3_hemispheres import table3
from table4_ablation import table4
from table5_paired_tests import table5
from table6_features import table6
from table7_region_attention import table7
from table8_literature import table8

from keras_ad.cli.experiments import main

if __name__ == "__main__":
    tables = [table1, table2, table3, table4, table5, table6, table7, table8]
    main(PAPER, *tables, figure4, by_cohort, three_classes, cost, attention_and_mmse)
