-- There is no view to scroll.
return function()
  return maki.fn.winsaveview()
end
