# Crashes in the way that its argument names.

def draw(way)
  way == "method" ? nil.rows : {}.fetch(:row)
end

draw(ARGV[0])
