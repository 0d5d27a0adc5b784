host: web.example.com
logLevel: debug
