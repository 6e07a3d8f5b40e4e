name: model_first
records: data/suppliers.csv
show: [name, address, city, phone]
instructions: A supplier that has moved is still the same supplier.
crowd:
  - {kind: llm, model: "anthropic:claude-haiku-4-5", price: 0.003, budget: {money: 1}}
  - {kind: review, price: 0.1, budget: {answers: 30}}
workspace: work
