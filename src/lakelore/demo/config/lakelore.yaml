# The demo's settings. After a change, run this in the folder above:
#   lakelore generate --config config/lakelore.yaml
roots: [../lake]
output: ../catalog
store: ../runs
openlineage: ../openlineage/events.jsonl
contracts: [payments.odcs.yaml]
sample_data_count: 5

glossary:
  takings:
    description: The money that the payment provider collected, in euros. Cancelled orders have none.
    synonyms: [receipts]
  revenue:
    description: What was ordered, including tax, before returns and cancellations.
    synonyms: [turnover]
  SKU:
    description: A stock keeping unit, which is one product in the range.
    synonyms: [article]

tables:
  "bronze.*": {owner: ingestion, tags: [raw]}
  "silver.*": {owner: data-platform, tags: [cleaned]}
  "gold.*": {owner: analytics, tags: [reporting]}
  bronze.payments:
    owner: finance
    tags: [money]
    columns:
      amount: {terms: [takings]}
  bronze.stock_counts:
    owner: warehouse
    links: {Runbook: "https://wiki.example.com/runbooks/stock-counts"}
  silver.customers:
    columns:
      boot_size: {personal: true, description: As the customer gave it in the size guide}
  silver.products:
    columns:
      product_id: {terms: [SKU]}
  silver.orders:
    description: |
      One row for each order after checkout, **cancelled ones included**. Its products are in `silver.order_items`.
    owner: sales
    tags: [money]
    columns:
      status: {description: Where the order stands}
  gold.daily_sales:
    tags: [money]
    columns:
      revenue: {terms: [revenue]}
