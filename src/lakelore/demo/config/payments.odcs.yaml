# What the payment provider has promised. Test it with:
#   lakelore test config/payments.odcs.yaml
apiVersion: v3.1.0
kind: DataContract
id: payments
version: 1.0.0
status: active
servers:
  - {server: lake, type: local, format: delta, path: "../lake/bronze/{model}"}
schema:
  - name: payments
    quality:
      - {id: has_rows, metric: rowCount, mustBeGreaterThan: 1000}
    properties:
      - {name: payment_id, logicalType: integer, primaryKey: true}
      - {name: order_id, required: true}
      - name: amount
        description: What the customer paid, in euros. The shop takes no payment above 10,000.
        logicalTypeOptions: {minimum: 0, maximum: 10000}
      - name: currency
        quality:
          - {id: only_euros, metric: invalidValues, arguments: {validValues: [EUR]}, mustBe: 0}
      - {name: paid_on, logicalType: date, required: true}
