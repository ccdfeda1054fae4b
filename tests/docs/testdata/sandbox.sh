cp sample.xlsx costs.xlsx
skip 'sandbox setup' 'it downloads Python'
skip cliTargets 'its certificate is abridged'
