cp sample.xlsx report.xlsx
ffai projects create Payroll >/dev/null
