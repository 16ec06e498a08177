return cjson.decode(ARGV[1])
