return {
  show = function(text, opts)
    maki.ui.flash(opts and opts.title and opts.title .. ": " .. text or text)
  end,
}
