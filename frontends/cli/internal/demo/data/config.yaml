projects:
  - name: Sample
    title: Sample project 示例项目
    description: Made-up data, for trying FFAI. 供试用的虚构数据。
    owner: manager@sample.invalid
    members: [employee@sample.invalid, finance@sample.invalid]
approvalForms:
  - name: Sample expense 示例报销
    description: A made-up form. 虚构的表单。
    approvers: [manager@sample.invalid, finance@sample.invalid]
    fields:
      - {name: Amount 金额, type: number, unit: USD, required: true}
collections:
  - {name: Sample handbook 示例手册, description: Made-up policies. 虚构的制度。}
