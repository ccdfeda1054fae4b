given <<END
providers: [{name: spare, protocol: openai-chat, baseUrl: "$MODEL_URL", models: [{name: strong}, {name: long}]}]
END
