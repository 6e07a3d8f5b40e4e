name: suppliers
records: ../work/demo/data/suppliers.csv
crowd: review
budget: {answers: 100}
workspace: ../work
