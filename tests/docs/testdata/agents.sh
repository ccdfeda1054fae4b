SESSION=$(conversation)
