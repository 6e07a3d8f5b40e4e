name: suppliers
records: data/suppliers.csv
id: id
crowd: {kind: simulated, truth: data/truth.csv}
budget: {answers: 100}
batch_size: 50
workspace: work
output: work/entities.csv
